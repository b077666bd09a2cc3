"""Everything with a conformal guarantee. Arrays in, arrays out."""
