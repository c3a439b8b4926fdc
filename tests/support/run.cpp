#include "support/run.hpp"

#include <gtest/gtest.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <system_error>

namespace support {
namespace {

std::string read_and_close(int file) {
  std::string text(static_cast<size_t>(lseek(file, 0, SEEK_END)), '\0');
  EXPECT_EQ(pread(file, text.data(), text.size(), 0), std::ssize(text));
  close(file);
  return text;
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome) {
  return stream << "status " << outcome.status << "\n[output]\n" << outcome.out << "[errors]\n" << outcome.err;
}

int wait_for(pid_t child) {
  int status = 0;
  if (waitpid(child, &status, 0) != child) throw std::system_error(errno, std::generic_category(), "waitpid");
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

pid_t start_child(const std::function<bool()>& work) {
  std::fflush(stdout);
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (child > 0) return child;
  alarm(60);
  const bool worked = work();
  std::fflush(stdout);
  _exit(worked ? 0 : 1);
}

Outcome run(const Strings& command, const Strings& settings) {
  Strings words{"timeout", "--signal=KILL", "240", "env"};
  words.insert(words.end(), settings.begin(), settings.end());
  words.insert(words.end(), command.begin(), command.end());
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  const int out = memfd_create("out", MFD_CLOEXEC);
  const int err = memfd_create("err", MFD_CLOEXEC);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, err, STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), "posix_spawnp");
  return {wait_for(child), read_and_close(out), read_and_close(err)};
}

bool enter_fresh_process(const Strings& settings) {
  if (std::getenv("TEST_IS_FRESH") != nullptr) return true;

  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  const std::string filter = std::string("--gtest_filter=") + test.test_suite_name() + "." + test.name();
  Strings environment = settings;
  environment.emplace_back("TEST_IS_FRESH=1");
  const Outcome outcome =
      run({std::filesystem::read_symlink("/proc/self/exe"), filter, "--gtest_color=no"}, environment);
  // Standard error must be empty, or a misspelt setting would pass with a warning.
  EXPECT_TRUE(outcome.status == 0 && outcome.err.empty() &&
              outcome.out.find("[  PASSED  ] 1 test") != std::string::npos)
      << outcome;
  return false;
}

}  // namespace support
