- function: another_solution
  mutant: "w + Vt[-1] -> w - Vt[-1]"
  reason: The negative of a unit null vector is one too.
