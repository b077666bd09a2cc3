rule replicate:
    """Redraw the split and refit everything, for one batch of seeds."""
    input:
        settings=plan.stamp("replicate"),
        clean="results/{study}/clean.parquet",
    output:
        counts="results/{study}/replicates/batches/{start}-{stop}.parquet",
    log:
        "results/{study}/logs/replicate-{start}-{stop}.log",
    priority: -1  # batches fill the cores that the chain of single steps leaves idle
    conda:
        "../envs/selcp.yaml"
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        step=plan.step("replicate"),
    script:
        "../../scripts/replicate.py"


rule summarise:
    """Pool the replicates."""
    input:
        settings=plan.stamp("summarise"),
        batches=plan.files(lambda planned: planned.replicate_batches),
    output:
        summary="results/{study}/replicates/summary.parquet",
        summary_csv="results/{study}/replicates/summary.csv",
        selected="results/{study}/replicates/selected.parquet",
    log:
        "results/{study}/logs/summarise.log",
    localrule: True
    conda:
        "../envs/selcp.yaml"
    params:
        step=plan.step("summarise"),
    script:
        "../../scripts/summarise.py"


rule sweep:
    """Run one batch of replicates at one point of the grid."""
    input:
        settings=plan.stamp("sweep/{point}"),
        clean="results/{study}/clean.parquet",
    output:
        counts="results/{study}/sweep/batches/{point}-{start}-{stop}.parquet",
    log:
        "results/{study}/logs/sweep-{point}-{start}-{stop}.log",
    priority: -1
    conda:
        "../envs/selcp.yaml"
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        step=plan.step("sweep/{point}"),
    script:
        "../../scripts/replicate.py"


rule summarise_sweep:
    """Pool the replicates at each point of the grid."""
    input:
        settings=plan.stamp("summarise_sweep"),
        batches=plan.files(lambda planned: planned.sweep_batches),
    output:
        summary="results/{study}/sweep/summary.parquet",
    log:
        "results/{study}/logs/summarise_sweep.log",
    localrule: True
    conda:
        "../envs/selcp.yaml"
    params:
        step=plan.step("summarise_sweep"),
    script:
        "../../scripts/summarise_sweep.py"
