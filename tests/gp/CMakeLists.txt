bayesdyn_test(gp)
