#include "cli/common/commands.h"

int main(int argc, char** argv) {
  return rigloop::RunCommandLine(argc, argv, rigloop::AddIdentify);
}
