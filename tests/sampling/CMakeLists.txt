bayesdyn_test(sampling RANKS 2 3 8)
