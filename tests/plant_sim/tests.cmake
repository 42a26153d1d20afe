rigloop_test(plant_sim)
