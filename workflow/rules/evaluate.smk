rule evaluate_run:
    input:
        bank=plan.bank_of_run(plan.study.evaluation.bank),
        policy=rules.train_run.output.policy,
        untrained=rules.train_run.output.untrained,
    output:
        matches=f"{plan.run_folder}/matches.csv",
        gains=f"{plan.run_folder}/gains.csv",
    log:
        f"{plan.folder}/logs/evaluate/{{run}}/seed-{{seed}}.log",
    conda:
        "../../environment.yml"
    threads: plan.threads
    params:
        command=plan.command("evaluate", "{run} seed {seed}"),
        settings=plan.evaluate_job,
    shell:
        "{params.command} {params.settings:q} {input.bank:q} {input.policy:q} 2>&1 | tee {log:q}"


rule score_task:
    input:
        policy=rules.train_run.output.policy,
        untrained=rules.train_run.output.untrained,
        metrics=rules.train_run.output.metrics,
    output:
        [f"{plan.run_folder}/{name}.csv" for name in TASK_TABLES],
    log:
        f"{plan.folder}/logs/score/{{run}}/seed-{{seed}}.log",
    conda:
        "../../environment.yml"
    threads: plan.threads
    params:
        command=plan.command("score", "{run} seed {seed}"),
        settings=plan.score_job,
    shell:
        "{params.command} {params.settings:q} {input.policy:q} 2>&1 | tee {log:q}"
