import json

from tracked_job import start
from wandb_tools import MADE_UP_KEY, mock_server

from hideseek.tracking.dashboard import SECTIONS

DASHBOARD = "from hideseek.tracking.dashboard import publish_dashboard; publish_dashboard(context)"


def test_it_saves_a_report_and_a_workspace_of_the_study(tmp_path):
    with mock_server() as server:
        output, errors = start(DASHBOARD, server, tmp_path, WANDB_API_KEY=MADE_UP_KEY).communicate()
    assert "The report is at http" in output and "The workspace is at http" in output, errors
    views = server.calls("upsertView")
    assert [(view["type"], view["entityName"]) for view in views] == [("runs", "team"), ("project-view", "team")]
    for spec in (json.dumps(json.loads(view["spec"])) for view in views):
        assert all(title in spec for title in SECTIONS)
        assert '"behaviour/surf_defence"' in spec and '"explorers/entropy"' in spec
        assert '"behaviour/shelter"' in spec and '"name": "group"' in spec and '"value": "s"' in spec
