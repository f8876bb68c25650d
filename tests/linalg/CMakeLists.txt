bayesdyn_test(linalg RANKS 2 3)
