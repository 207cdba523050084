rule write_report:
    input:
        tables=rules.gather_tables.output,
        figures=rules.draw_figures.output.pictures,
        sheets=plan.each_bank(".png", [plan.study.evaluation.bank]),
        replays=plan.each_run("replays.json", plan.games),
    output:
        f"{plan.folder}/report.html",
    log:
        f"{plan.folder}/logs/report.log",
    conda:
        "../../environment.yml"
    params:
        command=plan.command("report"),
        bank=plan.study.evaluation.bank,
    shell:
        "{params.command} {params.bank} {input.figures:q} {input.sheets:q} {input.replays:q} 2>&1 | tee {log:q}"
