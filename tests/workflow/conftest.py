from report.browsers import open_report  # noqa: F401
