"""The tables of a study's results. Each file here declares its own: see `base.Table`."""
