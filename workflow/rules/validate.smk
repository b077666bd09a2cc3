rule hold_out:
    """With no test set, give each patient a risk from a fit that held them out."""
    input:
        settings=plan.stamp("hold_out"),
        clean="results/{study}/clean.parquet",
    output:
        held_out="results/{study}/fifths.parquet",
    log:
        "results/{study}/logs/hold_out.log",
    conda:
        "../envs/selcp.yaml"
    threads: 1
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        step=plan.step("hold_out"),
    script:
        "../../scripts/hold_out.py"


rule assess_risk:
    """Describe the cohort and the formula, and judge the risk."""
    input:
        settings=plan.stamp("assess_risk"),
        clean="results/{study}/clean.parquet",
        split="results/{study}/split.parquet",
        components="results/{study}/components.parquet",
        risk="results/{study}/risk.parquet",
        scores="results/{study}/scores.parquet",
        predictor="results/{study}/predictor",
        excluded="results/{study}/excluded.parquet",
        held_out=plan.optional("fifths.parquet"),
    output:
        risk_model="results/{study}/tables/risk_model.parquet",
        risk_model_csv="results/{study}/tables/risk_model.csv",
        risk_curves="results/{study}/tables/risk_curves.parquet",
        risk_curves_csv="results/{study}/tables/risk_curves.csv",
        coefficients="results/{study}/tables/coefficients.parquet",
        coefficients_csv="results/{study}/tables/coefficients.csv",
        baseline="results/{study}/tables/baseline.parquet",
        baseline_csv="results/{study}/tables/baseline.csv",
    log:
        "results/{study}/logs/assess_risk.log",
    conda:
        "../envs/selcp.yaml"
    threads: 1
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        step=plan.step("assess_risk"),
    script:
        "../../scripts/assess_risk.py"


rule try_thresholds:
    """Say what acting on the selection, or on each listed threshold, would do."""
    input:
        settings=plan.stamp("try_thresholds"),
        clean="results/{study}/clean.parquet",
        split="results/{study}/split.parquet",
        components="results/{study}/components.parquet",
        risk="results/{study}/risk.parquet",
        scores="results/{study}/scores.parquet",
        predictor="results/{study}/predictor",
        calibration="results/{study}/calibration.parquet",
        held_out=plan.optional("fifths.parquet"),
    output:
        thresholds="results/{study}/tables/thresholds.parquet",
        thresholds_csv="results/{study}/tables/thresholds.csv",
        incidence="results/{study}/tables/incidence.parquet",
        incidence_csv="results/{study}/tables/incidence.csv",
    log:
        "results/{study}/logs/try_thresholds.log",
    conda:
        "../envs/selcp.yaml"
    threads: 1
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        step=plan.step("try_thresholds"),
    script:
        "../../scripts/try_thresholds.py"


rule tabulate_subgroups:
    """Set each subgroup's performance beside its coverage."""
    input:
        settings=plan.stamp("tabulate_subgroups"),
        clean="results/{study}/clean.parquet",
        split="results/{study}/split.parquet",
        components="results/{study}/components.parquet",
        risk="results/{study}/risk.parquet",
        scores="results/{study}/scores.parquet",
        predictor="results/{study}/predictor",
        held_out=plan.optional("fifths.parquet"),
        coverage="results/{study}/tables/coverage.parquet",
        pooled=plan.optional("replicates/summary.parquet"),
    output:
        subgroups="results/{study}/tables/subgroups.parquet",
        subgroups_csv="results/{study}/tables/subgroups.csv",
    log:
        "results/{study}/logs/tabulate_subgroups.log",
    conda:
        "../envs/selcp.yaml"
    threads: 1
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        step=plan.step("tabulate_subgroups"),
    script:
        "../../scripts/tabulate_subgroups.py"


rule compare:
    """Fit the study's model and its comparators on one batch of splits."""
    input:
        settings=plan.stamp("compare"),
        clean="results/{study}/clean.parquet",
        given=plan.files(lambda planned: getattr(planned.study.split, "file", None)),
    output:
        measured="results/{study}/compare/batches/{start}-{stop}.parquet",
    log:
        "results/{study}/logs/compare-{start}-{stop}.log",
    priority: -1
    conda:
        "../envs/selcp.yaml"
    threads: 1
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        step=plan.step("compare"),
    script:
        "../../scripts/compare.py"


rule summarise_comparison:
    """Pool the comparators' paired differences."""
    input:
        settings=plan.stamp("summarise_comparison"),
        batches=plan.files(lambda planned: planned.comparison_batches),
    output:
        comparison="results/{study}/tables/comparison.parquet",
        comparison_csv="results/{study}/tables/comparison.csv",
    log:
        "results/{study}/logs/summarise_comparison.log",
    localrule: True
    conda:
        "../envs/selcp.yaml"
    threads: 1
    params:
        step=plan.step("summarise_comparison"),
    script:
        "../../scripts/summarise_comparison.py"
