// Serves on loopback, and prints its port. For a line with a number it handles so many requests, each of which leaks
// 1 KiB into a global container. With an argument it serves that many, and ends.
#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdio>
#include <deque>
#include <map>
#include <string>
#include <thread>
#include <vector>

namespace shop {

std::deque<std::vector<char>> sessions;
std::map<int, std::string> recent;

[[gnu::noinline]] void remember_session(const std::string& request) {
  sessions.emplace_back(1024, request[0]);  // the leak
}

// It holds 8 MiB once it is full.
[[gnu::noinline]] void cache_reply(int number) { recent[number % 4096] = std::string(2048, 'r'); }

[[gnu::noinline]] void handle_requests(int count) {
  for (int number = 0; number < count; ++number) {
    const std::string request(100 + static_cast<size_t>(number) % 1000, 'q');
    cache_reply(number);
    remember_session(request);
  }
}

void serve(int connection) {
  FILE* lines = fdopen(connection, "r");
  for (int count = 0; std::fscanf(lines, "%d", &count) == 1;) {
    handle_requests(count);
    dprintf(connection, "done\n");
  }
  std::fclose(lines);
}

}  // namespace shop

int main(int argc, char** argv) {
  if (argc > 1) return shop::handle_requests(std::stoi(argv[1])), std::puts("served"), 7;
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);  // for Yama, where the tests do not run as root
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  socklen_t length = sizeof address;
  auto* name = reinterpret_cast<sockaddr*>(&address);
  if (bind(listener, name, length) != 0 || listen(listener, 1) != 0 || getsockname(listener, name, &length) != 0)
    return 1;
  dprintf(STDOUT_FILENO, "%d\n", ntohs(address.sin_port));
  for (;;) std::thread(shop::serve, accept(listener, nullptr, nullptr)).join();
}
