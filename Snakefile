from snakemake.utils import min_version

from selcp.workflow import lifecycle
from selcp.workflow.resources import memory, minutes

min_version("9.27")

plan = lifecycle.open_plan(workflow)


report: "workflow/report/workflow.rst"


wildcard_constraints:
    study=plan.names_pattern,
    start=r"\d+",
    stop=r"\d+",
    point=r"[0-9a-f]+",


include: "workflow/rules/prepare.smk"
include: "workflow/rules/fit.smk"
include: "workflow/rules/conformal.smk"
include: "workflow/rules/replicates.smk"
include: "workflow/rules/validate.smk"
include: "workflow/rules/tables.smk"
include: "workflow/rules/present.smk"


rule all:
    default_target: True
    input:
        plan.targets,


onstart:
    lifecycle.start(plan, workflow)


onsuccess:
    lifecycle.succeed(plan)


onerror:
    lifecycle.fail(log)
