#include <filesystem>
#include <fstream>
#include <map>
#include <string>

#include <catch2/catch_test_macros.hpp>

TEST_CASE("Includes point down the layers, and no method includes another") {
  namespace fs = std::filesystem;
  const std::map<std::string, int> layers{{"core", 0}, {"kernel", 1},  {"explain", 2},
                                          {"io", 3},   {"query", 4},   {"dense", 5},
                                          {"fit", 6},  {"peeling", 6}, {"search", 6}};
  constexpr int front_door = 7;
  const auto folder_of = [](const std::string& path) { return path.substr(0, path.find('/')); };
  const auto layer_of = [&](const std::string& folder) {
    return folder.find('.') != std::string::npos ? front_door : layers.at(folder);
  };
  const fs::path root = fs::path(__FILE__).parent_path() / "../include/mobius";
  const std::string directive = "#include <mobius/";
  for (const auto& entry : fs::recursive_directory_iterator(root)) {
    if (!entry.is_regular_file()) continue;
    const std::string header = entry.path().lexically_relative(root).generic_string();
    const std::string from = folder_of(header);
    std::ifstream file(entry.path());
    for (std::string line; std::getline(file, line);) {
      if (!line.starts_with(directive)) continue;
      const std::string to =
          folder_of(line.substr(directive.size(), line.find('>') - directive.size()));
      CAPTURE(header, line);
      CHECK((to == from || layer_of(from) == front_door || layer_of(to) < layer_of(from)));
    }
  }
}
