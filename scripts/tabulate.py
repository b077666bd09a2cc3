from selcp.files.export import write_csv
from selcp.workflow.given import GivenFiles
from selcp.workflow.job import running

with running(globals()) as job:
    given = GivenFiles(job)
    for table in job.tables:
        frame = table.frame(given)
        if "caveats" in table.settings:
            frame = job.with_caveats(frame)
        job.write(f"{table.name}_parquet", frame)
        write_csv(frame, job.output(f"{table.name}_csv"))
