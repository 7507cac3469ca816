"""The paper's study, the imputation study and the NIPS 2003 study."""
