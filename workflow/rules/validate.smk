rule hold_out:
    """Give each patient a risk from a fit that held them out."""
    input:
        settings=plan.stamp("hold_out"),
        clean="results/{study}/clean.parquet",
    output:
        held_out="results/{study}/fifths.parquet",
    log:
        "results/{study}/logs/hold_out.log",
    priority: -1
    conda:
        "../envs/selcp.yaml"
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        step=plan.step("hold_out"),
    script:
        "../../scripts/hold_out.py"


rule hold_out_sites:
    """Measure each site of a few folds with a fit that never saw it."""
    input:
        settings=plan.stamp("hold_out_sites"),
        clean="results/{study}/clean.parquet",
        checked="results/{study}/.settings/size.ok",
    output:
        measured="results/{study}/sites/batches/{start}-{stop}.parquet",
    log:
        "results/{study}/logs/hold_out_sites-{start}-{stop}.log",
    priority: -1
    conda:
        "../envs/selcp.yaml"
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        step=plan.step("hold_out_sites"),
    script:
        "../../scripts/hold_out_sites.py"


rule compare:
    """Fit the study's model and its comparators on one batch of splits."""
    input:
        settings=plan.stamp("compare"),
        clean="results/{study}/clean.parquet",
        given=plan.files(lambda planned: planned.study.split_file),
    output:
        measured="results/{study}/compare/batches/{start}-{stop}.parquet",
    log:
        "results/{study}/logs/compare-{start}-{stop}.log",
    priority: -1
    conda:
        "../envs/selcp.yaml"
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        step=plan.step("compare"),
    script:
        "../../scripts/compare.py"
