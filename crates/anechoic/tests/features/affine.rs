use anechoic::Audio;
use anechoic::features::affine::{AffineMap, Form, Training, Transform};
use anechoic::statistics::Matrix;

use crate::{assert_close, common, random_rows, settings};

fn shifted(mut rows: Matrix) -> Matrix {
    rows.iter_mut().for_each(|row| row[0] += 5.0);
    rows
}

#[test]
fn a_planted_map_is_recovered_with_its_singular_values() {
    // A rotation after a scaling by 2, 1 and 0.5.
    let planted = Matrix::new(3, vec![1.2, -0.8, 0.0, 1.6, 0.6, 0.0, 0.0, 0.0, 0.5]).unwrap();
    let from = random_rows(1, 200, 3);
    let found = Transform::fit(&from, &shifted(from.times(&planted.transposed())), Form::Full, 0.0).unwrap();
    assert_close(found.matrix().values(), planted.values(), 1e-5);
    assert_close(found.bias(), &[5.0, 0.0, 0.0], 1e-5);
    assert_close(&found.singular_values(), &[2.0, 1.0, 0.5], 1e-5);
}

#[test]
fn richer_forms_fit_better_and_the_z_score_restores_the_variance() {
    let to = random_rows(2, 500, 4);
    let mixed = to.times(&random_rows(3, 4, 4));
    let from = shifted(Matrix::new(4, common::sum(mixed.values(), &common::noise(4, 2000, 0.3))).unwrap());
    let mapped = |form| Transform::fit(&from, &to, form, 0.0).unwrap().apply(&from).unwrap();
    let fit = |form| common::agreement(to.values(), mapped(form).values());
    assert!(fit(Form::Full) > fit(Form::Diagonal) && fit(Form::Diagonal) > fit(Form::ZScore).max(fit(Form::Bias)));
    assert_close(&mapped(Form::ZScore).means_and_variances().1, &to.means_and_variances().1, 1e-4);
}

#[test]
fn codewords_pair_unrelated_rows_unless_the_map_collapses() {
    let clustered = |seed: u64, scale: f32| {
        let scatter = random_rows(seed, 800, 3);
        Matrix::from_fn(800, 3, |row, column| scale * ((row >> column & 1) as f32 + 0.05 * scatter.row(row)[column]))
    };
    let (found, form) = Transform::fit_unpaired(&shifted(clustered(1, 0.5)), &clustered(2, 1.0), Form::Full).unwrap();
    assert_eq!(form, Form::Full);
    assert_close(&found.singular_values(), &[2.0; 3], 0.1);
    let (_, form) =
        Transform::fit_unpaired(&random_rows(1, 300, 30), &random_rows(2, 300, 30), Form::Diagonal).unwrap();
    assert_eq!(form, Form::ZScore);
}

#[test]
fn pairs_are_aligned_and_strangers_refused_and_the_map_is_stored() {
    let clean = crate::breathy_voice(1, 4.0);
    let late = [vec![0.0; 4800], common::sum(&clean, &[vec![0.0], common::scaled(&clean, 0.8)].concat())].concat();
    let [clean, late, noise] = [clean, late, common::noise(1, 64_000, 0.1)].map(|samples| Audio::mono(16_000, samples));
    let mut training = Training::new(&settings("")).unwrap();
    assert!(training.add_pair(&clean, &noise).is_err());
    training.add_pair(&clean, &late).unwrap();
    let trained = training.fit(None).unwrap();
    let [before, after] = trained.distances.unwrap();
    assert!(after < 0.3 * before, "{before} {after}");
    assert_eq!(AffineMap::from_bytes(&trained.map.to_bytes()).unwrap(), trained.map);
    assert!(trained.map.complete(&settings(r#""kind": "lpcc""#)).is_err());
}
