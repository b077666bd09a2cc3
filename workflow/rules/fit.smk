rule pca:
    """Standardise the features, and project them if the study asks for PCA."""
    input:
        settings=plan.stamp("pca"),
        clean="results/{study}/clean.parquet",
        split="results/{study}/split.parquet",
    output:
        components="results/{study}/components.parquet",
    log:
        "results/{study}/logs/pca.log",
    conda:
        "../envs/selcp.yaml"
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        step=plan.step("pca"),
    script:
        "../../scripts/pca.py"


rule fit_model:
    """Fit the predictor, and score every label for the other patients."""
    input:
        settings=plan.stamp("fit_model"),
        clean="results/{study}/clean.parquet",
        split="results/{study}/split.parquet",
        components="results/{study}/components.parquet",
    output:
        scores="results/{study}/scores.parquet",
        predictor=directory("results/{study}/predictor"),
    log:
        "results/{study}/logs/fit_model.log",
    conda:
        "../envs/selcp.yaml"
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        step=plan.step("fit_model"),
    script:
        "../../scripts/fit_model.py"


rule fit_risk:
    """Fit the risk by which patients are selected."""
    input:
        settings=plan.stamp("fit_risk"),
        clean="results/{study}/clean.parquet",
        split="results/{study}/split.parquet",
        scores=plan.files(
            lambda planned: planned.study.risk_from_model
            and planned.folder / "scores.parquet"
        ),
    output:
        risk="results/{study}/risk.parquet",
    log:
        "results/{study}/logs/fit_risk.log",
    conda:
        "../envs/selcp.yaml"
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        step=plan.step("fit_risk"),
    script:
        "../../scripts/fit_risk.py"
