rigloop_test(identification rigloop::identification PkgConfig::matio PkgConfig::zip)
