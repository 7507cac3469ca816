"""Pages that go beyond one selection: the paper's study, imputation, the NIPS 2003 tables and sensitivity."""
