data:
  path: ../data/breast+cancer+wisconsin+original.zip
  member: wpbc.data
  columns:
    [id, outcome, time, mean_radius, mean_texture, mean_perimeter, mean_area, mean_smoothness,
     mean_compactness, mean_concavity, mean_concave_points, mean_symmetry,
     mean_fractal_dimension, se_radius, se_texture, se_perimeter, se_area, se_smoothness,
     se_compactness, se_concavity, se_concave_points, se_symmetry, se_fractal_dimension,
     worst_radius, worst_texture, worst_perimeter, worst_area, worst_smoothness,
     worst_compactness, worst_concavity, worst_concave_points, worst_symmetry,
     worst_fractal_dimension, tumour_size, lymph_nodes]
  id: id
  outcome: outcome
  labels: {N: no recurrence, R: recurrence}
  event: recurrence
  # Not time: it is the time to recurrence, or of follow-up.
  features: [worst_radius, worst_area, worst_texture, worst_smoothness, tumour_size, lymph_nodes]
selection: {rule: top_share, share: 0.33}
split: {test: 0, folds: 10}
model: {shape: auto}
replicates: {count: 100}
