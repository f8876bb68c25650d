bayesdyn_test(data RANKS 2 3)
