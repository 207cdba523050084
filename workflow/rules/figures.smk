rule gather_tables:
    input:
        records=plan.each_run("run.json"),
        metrics=plan.each_run("metrics.csv"),
        gains=plan.each_run("gains.csv", plan.study.self_play),
        games=[file for name in PHASE_TABLES for file in plan.each_run(f"{name}.csv", plan.games)],
        tasks=[file for name in TASK_TABLES for file in plan.each_run(f"{name}.csv", plan.tasks)],
        transfer=[file for name in TRANSFER_TABLES for file in plan.each_transfer(f"{name}.csv")],
        stored=plan.stored_tables(),
    output:
        expand(f"{plan.folder}/tables/{{name}}.csv", name=TABLES),
    log:
        f"{plan.folder}/logs/tables.log",
    conda:
        "../../environment.yml"
    params:
        command=plan.command("tables"),
        version=versions.SUMMARIES,
    shell:
        "{params.command} {input:q} 2>&1 | tee {log:q}"


rule draw_figures:
    input:
        tables=rules.gather_tables.output,
        scripts=[SOURCE / "analysis" / f"{name}.py" for name in FIGURES],
    output:
        pictures=expand(f"{plan.folder}/figures/{{name}}.png", name=FIGURES),
        others=expand(f"{plan.folder}/figures/{{name}}.{{kind}}", name=FIGURES, kind=["pdf", "csv", "txt"]),
    log:
        f"{plan.folder}/logs/figures.log",
    conda:
        "../../environment.yml"
    params:
        command=plan.command("figures"),
        shown=plan.figures_job,
    shell:
        "{params.command} {params.shown:q} {input.scripts:q} 2>&1 | tee {log:q}"
