# These have no outputs, so they run whenever they are asked for. They are local, as a cluster's nodes may be offline.
for target in ("sync", "dashboard"):

    rule:
        name:
            target
        localrule: True
        log:
            f"{plan.folder}/logs/{target}.log",
        conda:
            "../../environment.yml"
        params:
            command=plan.command(target),
        shell:
            "{params.command} 2>&1 | tee {log:q}"
