bayesdyn_test(screening RANKS 2 3)
