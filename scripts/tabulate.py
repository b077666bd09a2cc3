from selcp.analysis.cohort import Cohort
from selcp.analysis.coverage_tables import coverage_table
from selcp.analysis.paper_tables import patient_tables
from selcp.analysis.tallying import Marked, breakdowns, counts_frame
from selcp.files.export import write_csv
from selcp.workflow.job import running

with running(globals()) as job:
    cohort, predictions = Cohort.read(job.path("clean")), job.frame("predictions")
    marked = Marked.from_predictions(predictions, cohort, job.metadata("predictions")["sides"])
    ways = breakdowns(cohort, job.study.subgroups)
    coverage = coverage_table(counts_frame(marked.groups(ways), marked.tally(ways)))
    table1, table2 = patient_tables(predictions, job.frame("components"), job.study.conformal)
    for name, table in {"coverage": coverage, "table1": table1, "table2": table2}.items():
        if job.study.caveats:
            table = table.assign(caveat=" ".join(job.study.caveats))
        job.write(name, table)
        write_csv(table, job.output(f"{name}_csv"))
