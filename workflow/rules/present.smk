rule draw:
    """Draw the figures, as PNG and SVG."""
    input:
        unpack(lambda wildcards: plan.tables(wildcards, drawn=True)),
        settings=plan.stamp("draw"),
        clean="results/{study}/clean.parquet",
        split="results/{study}/split.parquet",
        components="results/{study}/components.parquet",
        risk="results/{study}/risk.parquet",
        scores="results/{study}/scores.parquet",
        calibration="results/{study}/calibration.parquet",
        predictor="results/{study}/predictor",
        predictions="results/{study}/predictions.parquet",
        pooled=plan.optional("replicates/summary.parquet"),
        sweep=plan.optional("sweep/summary.parquet"),
        spread=plan.optional("replicates/selected.parquet"),
    output:
        figures=report(
            directory("results/{study}/figures"),
            caption="../report/figures.rst",
            category="{study}",
            subcategory="Figures",
            patterns=["{figure}.svg"],
        ),
    log:
        "results/{study}/logs/draw.log",
    conda:
        "../envs/selcp.yaml"
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        step=plan.step("draw"),
    script:
        "../../scripts/draw.py"


rule write_report:
    """Write the verdict, the report, and the summary that ends the run."""
    input:
        unpack(plan.tables),
        settings=plan.stamp("write_report"),
        clean="results/{study}/clean.parquet",
        excluded="results/{study}/excluded.parquet",
        split="results/{study}/split.parquet",
        predictions="results/{study}/predictions.parquet",
        calibration="results/{study}/calibration.parquet",
        pooled=plan.optional("replicates/summary.parquet"),
        references="results/{study}/tables/references.parquet",
        figures="results/{study}/figures",
        saved="results/{study}/model/.snakemake_timestamp",
    output:
        page=report(
            "results/{study}/report.html",
            caption="../report/report.rst",
            category="{study}",
            subcategory="Report",
        ),
        summary="results/{study}/summary.txt",
        verdict_parquet="results/{study}/tables/verdict.parquet",
        verdict_csv="results/{study}/tables/verdict.csv",
    log:
        "results/{study}/logs/write_report.log",
    localrule: True
    conda:
        "../envs/selcp.yaml"
    params:
        step=plan.step("write_report"),
    script:
        "../../scripts/write_report.py"
