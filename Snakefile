from hideseek.core import versions
from hideseek.cli.snakemake_state import adopt_results, announce_gpu_settings, open_plan, stamp_results
from hideseek.config.base import NAME
from hideseek.config.files import PHASE_TABLES, TABLES, TASK_TABLES, TRANSFER_TABLES, workflow_root

# The plan reads the study files itself: Snakemake's loader takes 3e-4 for text and lets a repeated key pass.
plan = open_plan(workflow)

FIGURES = list(plan.figures)
SOURCE = workflow_root()


onstart:
    stamp_results(plan)
    announce_gpu_settings(plan)


onsuccess:
    adopt_results(plan)


wildcard_constraints:
    run=NAME,
    seed=r"\d+",
    arena=NAME,
    test=NAME,
    split="train|validation|test",


include: "workflow/rules/worlds.smk"
include: "workflow/rules/train.smk"
include: "workflow/rules/evaluate.smk"
include: "workflow/rules/phases.smk"
include: "workflow/rules/transfer.smk"
include: "workflow/rules/figures.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/wandb.smk"


rule worlds:
    input:
        plan.each_bank(".safetensors"),


rule train:
    input:
        plan.each_run("policy.safetensors"),


rule phases:
    input:
        plan.each_run("phases.csv", plan.games),
        plan.each_run("changes.csv", plan.tasks),


rule transfer:
    input:
        plan.each_transfer("transfer_scores.csv"),


rule figures:
    input:
        rules.draw_figures.output,


rule report:
    default_target: True
    input:
        rules.worlds.input,
        rules.write_report.output,
