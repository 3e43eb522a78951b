"""neat-python, with the settings usual for XOR: 150 genomes that start with no hidden node."""

import random
from configparser import ConfigParser
from pathlib import Path
from tempfile import TemporaryDirectory

import neat


def _number(name, mean=0, spread=1, power=0.5, mutated=0.0, replaced=0.0):
    values = mean, spread, "gaussian", -30, 30, power, mutated, replaced
    keys = "init_mean init_stdev init_type min_value max_value mutate_power mutate_rate replace_rate"
    return {f"{name}_{key}": value for key, value in zip(keys.split(), values, strict=True)}


def _choice(name, only):
    return {f"{name}_default": only, f"{name}_options": only, f"{name}_mutate_rate": 0}


def settings(inputs, outputs, good_enough):
    shape = {"num_inputs": inputs, "num_outputs": outputs, "num_hidden": 0, "feed_forward": True}
    structure = {"conn_add_prob": 0.5, "conn_delete_prob": 0.5, "node_add_prob": 0.2, "node_delete_prob": 0.2}
    structure |= {"initial_connection": "full_direct", "single_structural_mutation": False}
    structure |= {"structural_mutation_surer": "default", "enabled_default": True, "enabled_mutate_rate": 0.01}
    structure |= {"enabled_rate_to_true_add": 0, "enabled_rate_to_false_add": 0}
    values = _number("bias", mutated=0.7, replaced=0.1) | _number("weight", mutated=0.8, replaced=0.1)
    values |= _number("response", 1, 0, 0) | _number("time_constant", 1, 0, 0)
    distance = {"compatibility_disjoint_coefficient": 1, "compatibility_weight_coefficient": 0.5}
    nodes = _choice("activation", "sigmoid") | _choice("aggregation", "sum")
    ending = {"fitness_criterion": "max", "fitness_threshold": good_enough, "no_fitness_termination": False}
    parser = ConfigParser()
    parser.read_dict(
        {
            "NEAT": {"pop_size": 150, "reset_on_extinction": True, **ending},
            "DefaultGenome": shape | structure | values | distance | nodes,
            "DefaultSpeciesSet": {"compatibility_threshold": 3},
            "DefaultStagnation": {"species_fitness_func": "max", "max_stagnation": 20, "species_elitism": 2},
            "DefaultReproduction": {"elitism": 2, "survival_threshold": 0.2, "min_species_size": 2},
        }
    )
    with TemporaryDirectory() as folder:
        with (path := Path(folder) / "neat.ini").open("w") as file:
            parser.write(file)
        parts = neat.DefaultGenome, neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation
        return neat.Config(*parts, str(path))


def solve_xor(seed, error=0.1, generations=300):
    """Whether the summed squared error came down to `error`."""

    def rate(genomes, config):
        for _, genome in genomes:
            network = neat.nn.FeedForwardNetwork.create(genome, config)
            genome.fitness = 4 - sum((network.activate((a, b))[0] - (a ^ b)) ** 2 for a in (0, 1) for b in (0, 1))

    random.seed(seed)
    return neat.Population(settings(2, 1, 4 - error)).run(rate, generations).fitness >= 4 - error
