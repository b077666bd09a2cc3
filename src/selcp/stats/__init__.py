"""The statistics: arrays in, arrays out. Nothing here knows of files or study settings."""
