"""Each test's own result, which a proof needs and a plain check does without."""
