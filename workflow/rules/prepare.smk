rule download:
    """Fetch the table, check its hash, and take it out of its archive."""
    input:
        settings=plan.stamp("download"),
        archive=plan.files(lambda planned: planned.study.data.path),
    output:
        table="results/{study}/source/table.{extension,[A-Za-z0-9]+}",
    log:
        "results/{study}/logs/download-{extension}.log",
    localrule: True
    conda:
        "../envs/selcp.yaml"
    params:
        step=plan.step("download"),
    script:
        "../../scripts/download.py"


rule clean:
    """Read the table, and drop the rows that cannot be used."""
    input:
        settings=plan.stamp("clean"),
        table=plan.files(lambda planned: planned.table),
    output:
        clean="results/{study}/clean.parquet",
        excluded="results/{study}/excluded.parquet",
    log:
        "results/{study}/logs/clean.log",
    conda:
        "../envs/selcp.yaml"
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        step=plan.step("clean"),
    script:
        "../../scripts/clean.py"


rule check_size:
    """Refuse settings that this cohort cannot support, before any time is spent on it."""
    input:
        settings=plan.stamp("check_size"),
        clean="results/{study}/clean.parquet",
        given=plan.files(lambda planned: planned.study.split_file),
    output:
        ok="results/{study}/.settings/size.ok",
    log:
        "results/{study}/logs/check_size.log",
    priority: 10
    localrule: True
    conda:
        "../envs/selcp.yaml"
    params:
        step=plan.step("check_size"),
    script:
        "../../scripts/check_size.py"


rule sample_test:
    """Draw the test patients, stratified by outcome."""
    input:
        settings=plan.stamp("sample_test"),
        clean="results/{study}/clean.parquet",
        given=plan.files(lambda planned: planned.study.split_file),
    output:
        test="results/{study}/test.parquet",
    log:
        "results/{study}/logs/sample_test.log",
    localrule: True
    conda:
        "../envs/selcp.yaml"
    params:
        step=plan.step("sample_test"),
    script:
        "../../scripts/sample_test.py"


rule split:
    """Share the other patients between training and calibration."""
    input:
        settings=plan.stamp("split"),
        clean="results/{study}/clean.parquet",
        test="results/{study}/test.parquet",
    output:
        split="results/{study}/split.parquet",
    log:
        "results/{study}/logs/split.log",
    localrule: True
    conda:
        "../envs/selcp.yaml"
    params:
        step=plan.step("split"),
    script:
        "../../scripts/split.py"
