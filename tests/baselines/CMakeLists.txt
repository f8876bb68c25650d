bayesdyn_test(baselines RANKS 2 3)
