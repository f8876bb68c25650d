bayesdyn_test(simulate RANKS 2 3)
