"""MovieLens: 100,836 ratings of films by 610 users (Harper and Konstan 2015)."""

import pandas as pd
import torch
from torch_geometric.data import HeteroData

from gnnxai.core.system.errors import DataError
from gnnxai.datasets.archive import fetch, read_members
from gnnxai.datasets.base import Dataset, random_split

URL = "https://files.grouplens.org/datasets/movielens/ml-latest-small.zip"
RATES, RATED = ("user", "rates", "movie"), ("movie", "rev_rates", "user")
KNOWN = 0.6  # the share of ratings that are the graph's edges


def load(url: str = URL, seed: int = 0) -> Dataset:
    """Known ratings are edges, weighted by how far they lie above the mean. The rest are links."""
    path, graph = fetch(url), HeteroData()
    files = read_members(path, "ml-latest-small/movies.csv", "ml-latest-small/ratings.csv")
    films, ratings = map(pd.read_csv, files)
    if (len(films), len(ratings)) != (9742, 100_836):
        raise DataError(f"{path} is not MovieLens' small set of 2018: {len(ratings):,} ratings.")
    genres, (users, ids) = films.genres.str.get_dummies("|"), ratings.userId.factorize(sort=True)
    graph["user"].x = torch.ones(len(ids), 1)
    graph["user"].feature_names = ["constant"]
    graph["movie"].x = torch.tensor(genres.to_numpy("float32")).contiguous()
    graph["movie"].feature_names, graph["movie"].names = [*genres], [*films.title]

    rated = pd.Index(films.movieId).get_indexer(ratings.movieId)
    ends = torch.stack([torch.tensor(users), torch.tensor(rated)])
    stars = torch.tensor(ratings.rating.to_numpy("float32"))
    order = torch.randperm(len(stars), generator=torch.Generator().manual_seed(seed))
    known, asked = order.tensor_split([int(KNOWN * len(order))])
    for relation, edges in ((RATES, ends[:, known]), (RATED, ends[:, known].flip(0))):
        graph[relation].edge_index = edges
        graph[relation].edge_weight = stars[known] - stars[known].mean()
    graph[RATES].edge_label_index, graph[RATES].edge_label = ends[:, asked], stars[asked]
    return Dataset("link", [graph], (), random_split(len(asked), seed), about=RATES)
