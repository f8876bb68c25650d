bayesdyn_test(lfm RANKS 2 3)
