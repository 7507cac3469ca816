"""Models, held-out scores, the corrected headline and the evidence for each column."""
