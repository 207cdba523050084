rule transfer_arm:
    input:
        policy=plan.pretrained,
    output:
        curves=f"{plan.transfer_folder}/transfer_curves.csv",
        scores=f"{plan.transfer_folder}/transfer_scores.csv",
    log:
        f"{plan.folder}/logs/transfer/{{test}}/{{run}}/seed-{{seed}}.log",
    conda:
        "../../environment.yml"
    # These jobs are many and small, so they get most done side by side.
    threads: 1
    params:
        command=plan.command("transfer", "{test} {run} seed {seed}"),
        settings=plan.transfer_job,
    shell:
        "{params.command} {params.settings:q} {output.scores:q} {input.policy:q} 2>&1 | tee {log:q}"


rule transfer_phases:
    input:
        record=rules.train_run.output.record,
        evidence=f"{plan.run_folder}/evidence.csv",
        arm=rules.transfer_arm.output.scores,
        curves=rules.transfer_arm.output.curves,
    output:
        curves=f"{plan.transfer_folder}/phases/transfer_curves.csv",
        scores=f"{plan.transfer_folder}/phases/transfer_scores.csv",
    log:
        f"{plan.folder}/logs/transfer/{{test}}/{{run}}/seed-{{seed}}-phases.log",
    conda:
        "../../environment.yml"
    threads: 1
    params:
        command=plan.command("transfer-phases", "{test} {run} seed {seed}"),
        settings=plan.transfer_job,
    shell:
        "{params.command} {params.settings:q} {output.scores:q} {input.evidence:q} {input.arm:q} 2>&1 | tee {log:q}"
