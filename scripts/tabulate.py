from selcp.analysis.cohort import Cohort
from selcp.analysis.coverage_tables import coverage_table
from selcp.analysis.paper_tables import patient_tables, tabled
from selcp.analysis.tallying import MARKED_COLUMNS, Marked, breakdowns, counts_frame
from selcp.files.export import write_csv
from selcp.stats.ranks import references_needed
from selcp.workflow.job import running

with running(globals()) as job:
    cohort, sides = Cohort.read(job.path("clean")), job.metadata("predictions")["sides"]
    marks = job.frame("predictions", columns=MARKED_COLUMNS + ["call"] * bool(job.study.calls))
    needed = references_needed(job.study.conformal.alpha, job.study.conformal.delta)
    marked = Marked.from_predictions(marks, cohort, sides, needed)
    ways = breakdowns(cohort, job.study.subgroups)
    coverage = coverage_table(counts_frame(marked.groups(ways), marked.tally(ways)))
    del marks, marked  # large, and the patient tables are still to come
    parts = {
        method: job.frame("predictions", filters=[("method", "==", method), ("score", "==", score)])
        for method, score in tabled(job.study.conformal)
    }
    table1, table2 = patient_tables(parts, job.frame("components"))
    for name, table in {"coverage": coverage, "table1": table1, "table2": table2}.items():
        if job.study.caveats:
            table = table.assign(caveat=" ".join(job.study.caveats))
        job.write(name, table)
        write_csv(table, job.output(f"{name}_csv"))
