"""What users call besides the library: the command line and the scikit-learn estimators."""
