# Checkpoints are not outputs, because Snakemake deletes those when a job fails or restarts.
rule train_run:
    input:
        bank=plan.bank_of_run("train"),
        earlier=plan.continued,
    output:
        policy=f"{plan.run_folder}/policy.safetensors",
        untrained=f"{plan.run_folder}/untrained.safetensors",
        metrics=f"{plan.run_folder}/metrics.csv",
        record=f"{plan.run_folder}/run.json",
    log:
        f"{plan.folder}/logs/train/{{run}}/seed-{{seed}}.log",
    conda:
        "../../environment.yml"
    priority: 1  # the longest jobs, on which most others wait
    threads: plan.threads
    resources:
        gpu_slots=plan.count_gpu_slots,
    params:
        command=plan.command("train", "{run} seed {seed}"),
        settings=plan.train_job,
    shell:
        "{params.command} {params.settings:q} {output.policy:q} {input.bank:q} {input.earlier:q} 2>&1 | tee {log:q}"
