data:
  path: ../data/dermatology.data
  columns:
    [erythema, scaling, definite_borders, itching, koebner, polygonal_papules,
     follicular_papules, oral_mucosa, knee_and_elbow, scalp, family_history, histology_1,
     histology_2, histology_3, histology_4, histology_5, histology_6, histology_7, histology_8,
     histology_9, histology_10, histology_11, histology_12, histology_13, histology_14,
     histology_15, histology_16, histology_17, histology_18, histology_19, histology_20,
     histology_21, histology_22, age, diagnosis]
  outcome: diagnosis
  labels:
    1: psoriasis
    2: seborrhoeic dermatitis
    3: lichen planus
    4: pityriasis rosea
    5: chronic dermatitis
    6: pityriasis rubra pilaris
  event: psoriasis
  features:  # what is known before a biopsy
    [erythema, scaling, definite_borders, itching, koebner, polygonal_papules,
     follicular_papules, oral_mucosa, knee_and_elbow, scalp, family_history, age]
split: {test: 0, folds: 10}
model: {shape: auto}
replicates: {count: 100}
