from selcp.cohort.cleaning import clean, wanted_columns
from selcp.files.atomic import sha256_of
from selcp.reading.read import read_table
from selcp.workflow.job import running

with running(globals()) as job:
    study = job.study
    table = read_table(job.path("table"), wanted_columns(study.data, study.roles), study.data)
    cohort, excluded = clean(table, study.data, study.roles, study.column_split)
    input_sha256 = sha256_of(job.path("table"))
    job.write(
        "clean",
        cohort.to_frame(),
        layout=cohort.layout.settings(),
        input_sha256=input_sha256,
        header=list(table.cells),
    )
    job.write("excluded", excluded)
