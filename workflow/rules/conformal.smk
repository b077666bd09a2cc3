rule calibrate:
    """Score the calibration patients' true outcomes."""
    input:
        settings=plan.stamp("calibrate"),
        clean="results/{study}/clean.parquet",
        split="results/{study}/split.parquet",
        risk="results/{study}/risk.parquet",
        scores="results/{study}/scores.parquet",
        components="results/{study}/components.parquet",
        predictor="results/{study}/predictor",
    output:
        calibration="results/{study}/calibration.parquet",
    log:
        "results/{study}/logs/calibrate.log",
    priority: 1  # the longest chain of steps goes on from here
    localrule: True
    conda:
        "../envs/selcp.yaml"
    params:
        step=plan.step("calibrate"),
    script:
        "../../scripts/calibrate.py"


rule predict:
    """Answer for every test patient, with every method and score."""
    input:
        settings=plan.stamp("predict"),
        clean="results/{study}/clean.parquet",
        split="results/{study}/split.parquet",
        components="results/{study}/components.parquet",
        risk="results/{study}/risk.parquet",
        scores="results/{study}/scores.parquet",
        calibration="results/{study}/calibration.parquet",
        predictor="results/{study}/predictor",
    output:
        predictions="results/{study}/predictions.parquet",
        references="results/{study}/tables/references.parquet",
    log:
        "results/{study}/logs/predict.log",
    priority: 1
    conda:
        "../envs/selcp.yaml"
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        step=plan.step("predict"),
    script:
        "../../scripts/predict.py"


rule save_model:
    """Save all that it takes to answer for new patients."""
    input:
        settings=plan.stamp("save_model"),
        checked="results/{study}/.settings/size.ok",
        clean="results/{study}/clean.parquet",
        split="results/{study}/split.parquet",
        components="results/{study}/components.parquet",
        risk="results/{study}/risk.parquet",
        scores="results/{study}/scores.parquet",
        calibration="results/{study}/calibration.parquet",
        predictor="results/{study}/predictor",
    output:
        # Snakemake deletes an output before its job starts, and the last model must outlive that.
        saved="results/{study}/model/.snakemake_timestamp",
    log:
        "results/{study}/logs/save_model.log",
    priority: -1  # only the last step waits for it
    conda:
        "../envs/selcp.yaml"
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        step=plan.step("save_model"),
    script:
        "../../scripts/save_model.py"


# So that the folder itself can be asked for.
for target, saved in plan.model_targets.items():

    rule:
        name:
            target
        input:
            saved,
