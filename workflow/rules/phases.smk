rule find_phases:
    input:
        bank=plan.bank_of_run(plan.study.evaluation.bank),
        record=rules.train_run.output.record,
        metrics=rules.train_run.output.metrics,
    output:
        tables=[f"{plan.run_folder}/{name}.csv" for name in PHASE_TABLES],
        replays=f"{plan.run_folder}/replays.json",
    log:
        f"{plan.folder}/logs/phases/{{run}}/seed-{{seed}}.log",
    conda:
        "../../environment.yml"
    threads: plan.threads
    params:
        command=plan.command("phases", "{run} seed {seed}"),
        settings=plan.phases_job,
    shell:
        "{params.command} {params.settings:q} {input.bank:q} {input.record:q} 2>&1 | tee {log:q}"
