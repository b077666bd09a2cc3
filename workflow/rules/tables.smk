COVERAGE = {
    "caption": "../report/coverage.rst",
    "category": "{study}",
    "subcategory": "Tables",
}

# Each file in src/selcp/evaluation/tables/ declares its tables' step, and what they read.
for tables in plan.table_rules:

    rule:
        name:
            tables.name
        input:
            unpack(plan.table_inputs(tables.step)),
            settings=plan.stamp(tables.step),
        output:
            **{
                name: report(path, **COVERAGE) if name == "coverage_csv" else path
                for name, path in tables.outputs.items()
            },
        log:
            f"results/{{study}}/logs/{tables.step}.log",
        wildcard_constraints:
            study=tables.studies_pattern,
        conda:
            "../envs/selcp.yaml"
        resources:
            mem_mb=memory,
            runtime=minutes,
        params:
            step=plan.step(tables.step),
        script:
            "../../scripts/tabulate.py"
