"""Statistics on arrays: regression, densities, draws and intervals."""
