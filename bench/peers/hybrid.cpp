// The fcfs schedule of a hybrid cluster, on SimGrid.
//
//	hybrid TRACE.swf PRIVATE_NODES
//
// A task takes a free private host, or else the lowest-numbered free public one.
// This is SimGrid's quickest form: no actors, no network, executions that the
// main thread starts itself, and the lazy CPU model.
#include <simgrid/s4u.hpp>

#include <cstdio>
#include <cstdlib>
#include <functional>
#include <queue>
#include <vector>

namespace s4u = simgrid::s4u;

namespace {

constexpr int public_hosts = 64;

struct Node {
  int number;
  s4u::Host* host;
  s4u::ExecPtr task;
};

} // namespace

int main(int argc, char** argv) {
  s4u::Engine engine(&argc, argv);
  std::FILE* trace = argc == 3 ? std::fopen(argv[1], "r") : nullptr;
  if (trace == nullptr) {
    std::fputs("usage: hybrid TRACE.swf PRIVATE_NODES\n", stderr);
    return 2;
  }
  const int private_hosts = std::atoi(argv[2]);

  // Private hosts have the lowest numbers, so one queue serves both kinds.
  std::vector<Node> nodes(private_hosts + public_hosts);
  std::priority_queue<int, std::vector<int>, std::greater<>> idle;
  auto* zone = s4u::create_empty_zone("cluster");
  for (int i = 0; i < static_cast<int>(nodes.size()); i++) {
    nodes[i] = {i, zone->create_host(std::to_string(i), 1.0), nullptr};
    nodes[i].host->set_data(&nodes[i]);
    idle.push(i);
  }
  zone->seal();

  long completed = 0;
  double busy[2] = {};
  s4u::Activity::on_completion_cb([&](const s4u::Activity& done) {
    const auto& task = static_cast<const s4u::Exec&>(done);
    const int number = task.get_host()->get_data<Node>()->number;
    busy[number >= private_hosts] += s4u::Engine::get_clock() - task.get_start_time();
    idle.push(number);
    completed++;
  });

  for (char line[512]; std::fgets(line, sizeof line, trace) != nullptr;) {
    char* rest = line;
    long field[4];
    for (long& value : field)
      value = std::strtol(rest, &rest, 10);
    if (rest == line) // a comment
      continue;
    if (field[1] > s4u::Engine::get_clock())
      engine.run_until(field[1]);
    if (idle.empty()) {
      std::fputs("the trace needs more public hosts\n", stderr);
      return 1;
    }
    Node& node = nodes[idle.top()];
    idle.pop();
    node.task = s4u::Exec::init()->set_flops_amount(field[3]);
    node.task->set_host(node.host)->start();
  }
  engine.run();
  std::printf("{\"completed\": %ld, \"private_hours\": %f, \"public_hours\": %f}\n", completed, busy[0] / 3600, busy[1] / 3600);
  std::fflush(stdout);
  std::_Exit(0);
}
