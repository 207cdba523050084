rule make_bank:
    output:
        bank=f"{plan.folder}/worlds/{{arena}}/{{split}}.safetensors",
        sheet=f"{plan.folder}/worlds/{{arena}}/{{split}}.png",
    log:
        f"{plan.folder}/logs/worlds/{{arena}}-{{split}}.log",
    conda:
        "../../environment.yml"
    params:
        command=plan.command("worlds", "{arena} {split}"),
        settings=plan.bank_job,
    shell:
        "{params.command} {params.settings:q} {output.bank:q} {output.sheet:q} 2>&1 | tee {log:q}"
