bayesdyn_test(forced RANKS 2 3)
